---
lab_bare: true
