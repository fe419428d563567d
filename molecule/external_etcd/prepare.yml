---
- name: Run etcd as a service, as Kubespray does
  hosts: cp2
  gather_facts: false
  become: true
  tasks:
    - name: Copy the program
      ansible.builtin.copy:
        src: "{{ lookup('ansible.builtin.pipe', 'cd ../.. && ' ~ ansible_playbook_python ~ ' -m lab binaries etcd') }}/etcd"
        dest: /usr/local/bin/etcd
        mode: "0755"

    - name: Write its unit
      ansible.builtin.copy:
        dest: /etc/systemd/system/etcd.service
        mode: "0644"
        content: |
          [Service]
          Type=notify
          ExecStart=/usr/local/bin/etcd --data-dir=/var/lib/etcd \
            --listen-client-urls=http://{{ ip }}:2379 --advertise-client-urls=http://{{ ip }}:2379

    - name: Start it
      ansible.builtin.systemd_service:
        name: etcd
        state: started
        daemon_reload: true
