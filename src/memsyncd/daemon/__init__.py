"""The background process: watchers and timers that hand work to one worker."""
