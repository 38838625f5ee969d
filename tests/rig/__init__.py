"""What the tests on AWS stand on: an emulator, and stacks deployed to it."""
