"""Tasks wait in the database, are announced on the broker, and are leased by one worker."""
