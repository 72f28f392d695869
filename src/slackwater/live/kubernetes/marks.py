"""The labels and annotations that users set, and those that we set. The chart matches on some."""

# Theirs. The first two are labels.
ENABLED = "slackwater/enabled"
CRITICAL = "realtime", "critical"
SLACK = "slackwater/slack"
DEADLINE = "slackwater/deadline"
DURATION = "slackwater/duration"
LOCATIONS = "slackwater/locations"
PAUSABLE = "slackwater/pausable"

# Ours. Gates cannot be selected by, hence the label.
GATE = "slackwater/hold"
HELD = "slackwater/held"
LATEST_START = "slackwater/latest-start"
UNTIL = "slackwater/until"
SITE = "slackwater/site"
REASON = "slackwater/reason"
OF_A_HOLD = LATEST_START, UNTIL, SITE, REASON
PINNED = "slackwater/pinned"  # the locations that have been made required affinity

# Of nodes. The first that a node has counts.
LOCATION, REGION = "location", "topology.kubernetes.io/region"
