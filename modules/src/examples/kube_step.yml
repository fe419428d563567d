- name: Take this host's steps in the first stage of the plan
  kubejoin.cluster.kube_step:
    stage: 0
    step: "{{ index }}"
  loop: "{{ query('kubejoin.cluster.journal', 0) }}"
  loop_control:
    index_var: index
    label: "{{ item.title }}"
  delegate_to: "{{ item.host }}"
