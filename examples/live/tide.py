"""Print a made-up grid on which a day's swing takes half a minute: 20 s dirty, then 10 s clean."""

from datetime import UTC, datetime, timedelta

STEP = timedelta(seconds=10)
CYCLE_G_PER_KWH = 400, 400, 100

start = datetime.now(UTC).replace(second=0, microsecond=0) - timedelta(hours=1)
print("time,carbon_intensity_g_per_kwh")
for step in range(timedelta(days=2) // STEP):
    print(f"{(start + step * STEP).isoformat()},{CYCLE_G_PER_KWH[step % len(CYCLE_G_PER_KWH)]}")
