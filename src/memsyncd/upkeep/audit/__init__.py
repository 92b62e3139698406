"""What a script can check about a vault. Each module holds one group of rules."""
