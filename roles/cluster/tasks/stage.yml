---
- name: "{{ __kubejoin_stage.title }}"
  kubejoin.cluster.kube_step:
    stage: "{{ __kubejoin_stage.place }}"
    step: "{{ __kubejoin_index }}"
  loop: "{{ query('kubejoin.cluster.journal', __kubejoin_stage.place) }}"
  loop_control:
    loop_var: __kubejoin_step
    index_var: __kubejoin_index
    label: "{{ __kubejoin_step.title }}"
  delegate_to: "{{ __kubejoin_step.host }}"
  throttle: "{{ __kubejoin_stage.at_once }}"
  environment:
    PATH: "{{ bin_dir }}:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/rke2/bin"
