name: Feature
description: Something that reloaderoo cannot do yet
labels: [enhancement]
body:
  - type: textarea
    id: goal
    attributes:
      label: What are you trying to do, and how do you manage today?
    validations:
      required: true
  - type: textarea
    id: proposal
    attributes:
      label: What would you like to type or see?
