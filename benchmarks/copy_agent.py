"""The baseline of `benchmarks.worker`: a Faust agent with default settings that copies PREFIX.raw to PREFIX.copy."""

import os

import faust

PREFIX = os.environ["COPY_PREFIX"]
app = faust.App(f"{PREFIX}.copier", broker=f"kafka://{os.environ['COPY_BROKER']}", value_serializer="raw")
raw, copy = app.topic(f"{PREFIX}.raw"), app.topic(f"{PREFIX}.copy")


@app.agent(raw)
async def forward(mails):
    async for mail in mails:
        await copy.send(value=mail)


if __name__ == "__main__":
    app.main()
