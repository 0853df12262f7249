"""The three outcomes of matching, as the map layer and the report both show them."""

HIT, MISS, FALSE = "hit", "miss", "false"

STATUS_COLOURS = {HIT: "#1b9e77", MISS: "#7570b3", FALSE: "#d95f02"}
STATUS_LABELS = {HIT: "Hit", MISS: "Missed pile", FALSE: "False pile"}
