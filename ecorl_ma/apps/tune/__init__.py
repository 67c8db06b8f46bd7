"""`ecorl tune`: searching a teacher's or a student's options, in a study on the tuning seeds."""

USUAL_RUNS = 24
ONLY_FOR_COMPARE = (
    *("seeds", "max_seeds", "baseline", "start_from", "start_arm", "keep_checkpoints", "dry_run"),
)
