---
- name: Put in place what the operator brings
  hosts: cp1
  gather_facts: false
  become: true
  tasks:
    - name: Make a CA and an encryption key
      ansible.builtin.shell:
        cmd: |
          set -e
          mkdir pki keys
          openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-521 -sha512 -noenc -days 400 \
            -subj /CN=own-ca -keyout pki/ca.key -out pki/ca.crt
          cat >keys/encryption.yaml <<END
          apiVersion: apiserver.config.k8s.io/v1
          kind: EncryptionConfiguration
          resources:
            - resources: [secrets]
              providers: [{secretbox: {keys: [{name: first, secret: "$(openssl rand -base64 32)"}]}}]
          END
        chdir: /etc/kubernetes
        creates: pki

    - name: Write the network's manifest
      ansible.builtin.template:
        src: network.yaml.j2
        dest: "{{ kubejoin_network_manifest }}"
        mode: "0644"
      delegate_to: localhost
      become: false
