extends: relocatable
rules:
  - id: no-peer-access
    calls: {deny: "cu*Peer*"}
