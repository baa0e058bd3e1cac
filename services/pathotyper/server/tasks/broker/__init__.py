"""A queue per service, of the ids of tasks to look at.

The database is the truth about work, so a message may come twice or never.
"""

from pathotyper.server.tasks.broker.queues import Broker

__all__ = ["Broker"]
