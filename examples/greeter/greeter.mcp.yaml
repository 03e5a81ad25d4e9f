version: 1
tests:
  - name: greets by name
    call: greet
    arguments: { name: Ada }
    expect: { text: "Hello, Ada!" }

  - name: keeps the zeros of a name
    call: greet
    arguments: { name: 007 }
    expect: { contains: "007" }

  - name: needs a name
    call: greet
    expect: { error: name }
