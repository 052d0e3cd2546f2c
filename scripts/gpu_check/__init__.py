"""What scripts/check-gpu packs and runs. But for `pack`, it needs only a driver and Python."""
