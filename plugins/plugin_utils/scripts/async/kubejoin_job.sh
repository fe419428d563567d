#!/bin/sh
# What Ansible's `async` runs as the module. The word WANT_JSON gets it a file of arguments.
eval "$KUBEJOIN_COMMAND" <"$1"
