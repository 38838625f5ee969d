name: lakegate impact
description: Comment on a pull request with the data that it affects, and ask the downstream owners to review

inputs:
  config:
    description: The config file, from the root of the repository
    default: lakegate.toml
  lakegate:
    description: The lakegate binary
    default: lakegate
  owners:
    description: One `OWNER = @user @org/team` a line, for owners whose names are not those on GitHub
    default: ""
  request-reviews:
    description: Whether to ask the downstream owners to review
    default: "true"
  token:
    description: Needs write access to pull requests. To ask teams, it must also read the organization's members
    default: ${{ github.token }}

outputs:
  downstream:
    description: The number of datasets downstream of the change
    value: ${{ steps.impact.outputs.downstream }}

runs:
  using: composite
  steps:
    - id: impact
      shell: bash
      run: python3 "$GITHUB_ACTION_PATH/impact.py"
      env:
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_LAKEGATE: ${{ inputs.lakegate }}
        INPUT_OWNERS: ${{ inputs.owners }}
        INPUT_REQUEST_REVIEWS: ${{ inputs.request-reviews }}
        INPUT_TOKEN: ${{ inputs.token }}
