"""From many biopsies to a trial's answer. The statistics and figures need the `cohort` extra."""
