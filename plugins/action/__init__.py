"""Ansible imports this package before it forks, but an action only in each worker, and keeps no bytecode.

What is loaded here is loaded once for a run, and not once for each task on each host.
"""

from ansible.plugins.loader import action_loader

from . import run  # noqa: F401

# Since 2.19, a worker searches for this action whenever a module has no action of the same name.
action_loader.get("ansible.legacy.normal", class_only=True)
