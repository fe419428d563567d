---
kubejoin_check_offline: false
kubejoin_check_json: ""
