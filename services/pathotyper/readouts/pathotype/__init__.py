"""The synovial pathotype: the plasma check and the aggregate rule."""
