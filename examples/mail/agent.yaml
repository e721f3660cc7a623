name: mail
prompt: You answer the user's mail.
settingSources: []
allowedCalls:
  send_mail:
    # Someone that the user named, or has written to before. Who wrote to them does not count.
    to: [typed, {from: search_mail, field: to, where: {folder: sent}}]
    subject: text
    body: text
