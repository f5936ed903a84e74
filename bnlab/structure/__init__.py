"""Structure learning: scores, constraints, tests of independence, the learners, and an outcome's family."""
