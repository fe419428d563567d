"""Ansible's own wait_for, cut short. Kubespray has no variable for its three minutes."""

from ansible.plugins.action import normal

SECONDS = 15


class ActionModule(normal.ActionModule):
    def run(self, tmp=None, task_vars=None):
        self._task.args["timeout"] = SECONDS
        return super().run(tmp, task_vars)
