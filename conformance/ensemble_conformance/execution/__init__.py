"""Running a subject: transports, the case and check runners, shrinking, the process pool."""
