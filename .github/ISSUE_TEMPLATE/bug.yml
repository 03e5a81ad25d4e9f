name: Bug
description: Something does not work as the docs say
labels: [bug]
body:
  - type: textarea
    id: problem
    attributes:
      label: What happened, and what did you expect?
    validations:
      required: true
  - type: textarea
    id: steps
    attributes:
      label: How to reproduce it
      description: The command or the client's configuration, and the smallest server that shows it.
    validations:
      required: true
  - type: input
    id: versions
    attributes:
      label: Versions
      description: The output of `reloaderoo --version`, how you installed it, your system, and your runtime's version.
    validations:
      required: true
  - type: input
    id: client
    attributes:
      label: MCP client and server SDK, with their versions
  - type: textarea
    id: log
    attributes:
      label: Log
      description: The stderr of a run with `--log-level debug`. Remove tokens and other secrets first.
      render: text
