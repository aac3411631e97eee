"""The jobs, in the table's order."""

from jobs import hook, limits, search, sharing, skills, tasks, vectors

JOBS = (*sharing.JOBS, *skills.JOBS, search.JOB, *vectors.JOBS, tasks.JOB, hook.JOB, limits.JOB)
