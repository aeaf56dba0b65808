import threading
from contextlib import contextmanager

import openai

from c2f_hf.cli.ports import listen
from c2f_hf.serving.app import Service
from c2f_hf.serving.batching import Batcher
from c2f_hf.serving.listening import new_server

KEY = "open sesame"


@contextmanager
def serving(parser, max_queue=256, logs_requests=False, hosts=(), **defaults):
    """OpenAI's own client, for a server on a thread of this process."""
    service = Service(Batcher(parser, defaults, max_queue), "house", KEY, logs_requests)
    server = new_server(service.app(), hosts, log_config=None)
    with listen("127.0.0.1", 0) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            with openai.OpenAI(base_url=url, api_key=KEY, max_retries=0, timeout=60) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


def user(text):
    return {"role": "user", "content": text}


def chat(client, text, **options):
    messages = [user(text)] if isinstance(text, str) else text
    return client.chat.completions.create(model="any-name", messages=messages, **options)


def parse(client, inputs, **parameters):
    body = {"inputs": inputs, "parameters": parameters}
    return client.post(str(client.base_url.join("/parse")), body=body, cast_to=object)
