"""Whether a fit follows the algorithm. This layer knows no library, and runs no subject."""
