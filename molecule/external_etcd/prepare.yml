---
- name: Give the control planes etcd's certificates
  hosts: kube_control_plane
  gather_facts: false
  become: true
  vars:
    folder: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}"
  tasks:
    - name: Make a CA, and one certificate for etcd and its clients
      ansible.builtin.command:
        cmd: openssl req -x509 -newkey rsa:2048 -nodes -keyout {{ item.name }}.key -out {{ item.name }}.crt -subj /CN={{ item.name }} {{ item.more }}
        chdir: "{{ folder }}"
      loop:
        - { name: ca, more: "" }
        - name: etcd
          more: -CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:198.51.100.12
      changed_when: true
      delegate_to: localhost
      become: false
      run_once: true

    - name: Copy them
      ansible.builtin.copy:
        src: "{{ folder }}/{{ item }}"
        dest: /etc/etcd/
        mode: "0600"
      loop: [ca.crt, etcd.crt, etcd.key]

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
            --listen-client-urls=https://{{ ip }}:2379 --advertise-client-urls=https://{{ ip }}:2379 \
            --cert-file=/etc/etcd/etcd.crt --key-file=/etc/etcd/etcd.key \
            --client-cert-auth --trusted-ca-file=/etc/etcd/ca.crt

    - name: Start it
      ansible.builtin.systemd_service:
        name: etcd
        state: started
        daemon_reload: true
