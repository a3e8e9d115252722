"""The radar chain: a package per stage, and beside them what the stages share."""
