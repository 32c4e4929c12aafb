"""The example, and more of what a Faust user may add to the app."""

from examples.expiring_offers import PREFIX
from mailstencil.streams.app import app, classified, labels

seen = app.topic(f"{PREFIX}.seen")  # left to the broker to create
led = []


@app.agent(classified)
async def every_event(events):
    async for event in events:
        if event.ref == "raise":
            raise ValueError("a fault of the user's")
        await seen.send(value=f"{type(event).__name__} {event.ref}")


@app.agent(labels)
async def every_label(given):
    async for label in given:
        await seen.send(value=f"{type(label).__name__} {label.category}")


@app.timer(0.2, on_leader=True)
async def lead():
    led[:] = [True]


@app.page("/own")
async def own(view, request):
    return view.json({"leader": bool(led), "keys": len(app.tables["templates"])})
