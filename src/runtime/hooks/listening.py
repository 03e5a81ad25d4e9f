# Notices an HTTP server when it binds its port. Its reads are never batched, since an event loop may answer from C.
import sys
from socket import socket

report = load("report")
SHORT_PAUSE_SECONDS = 0.002


def shorten_uvicorn_exit():
    """It looks for SIGTERM only every 100 ms, and then pauses as long again, which would be most of each reload."""
    module = sys.modules["uvicorn.server"]
    asyncio, signal = module.asyncio, module.signal
    loop, handler = asyncio.get_running_loop(), signal.getsignal(signal.SIGTERM)
    if not isinstance(handler.__self__, module.Server):
        return
    stopping = loop.create_future()

    def on_signal(*args):
        handler(*args)
        loop.call_soon_threadsafe(lambda: stopping.done() or stopping.set_result(None))

    async def sleep(seconds):
        if asyncio.get_running_loop() is not loop:
            await asyncio.sleep(seconds)
        elif stopping.done():
            await asyncio.sleep(SHORT_PAUSE_SECONDS)
        else:
            await asyncio.wait([stopping], timeout=seconds)

    signal.signal(signal.SIGTERM, on_signal)
    module.asyncio = type(sys)("asyncio")
    vars(module.asyncio).update(vars(asyncio), sleep=sleep)


def watch(port):
    original = socket.bind

    def bind(self, address):
        if type(address) is tuple and str(address[1:2]) == f"({port},)":
            report.input_arrived()
            try:
                shorten_uvicorn_exit()
            except Exception:
                pass  # It is another server, or uvicorn is not run in the usual way.
        return original(self, address)

    socket.bind = bind
