"""Puts Hermes's tool calls and approvals before the MIDI console, by way of `hook-relay hermes`.

`midi-console setup` writes this file, and overwrites any change to it. It holds no policy.

Hermes runs the tool when a middleware raises, and when an approval is any word but "deny". So
no failure leaves this file as an exception, and the keys only ever give a `Choice`.
"""

from __future__ import annotations

import inspect
import json
import logging
import os
import subprocess
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import partial, wraps
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

# Never "session" or "always": those approve a whole pattern of commands.
Choice = Literal["once", "deny"]
Json = dict[str, Any]

NAME = "midi-console"
SESSION_EVENTS = ("on_session_start", "on_session_end", "on_session_finalize")
# The relay gives up first, after 110 s.
ASKING_TIMEOUT_S = 120
TELLING_TIMEOUT_S = 15
POLL_S = 0.05
# Time for the relay to say that the hold before a call has settled its prompt too.
SETTLING_S = 0.5

log = logging.getLogger(__name__)


class Withdrawn(Exception):
    """Nobody is waiting for the relay's reply any more."""


def relay(payload: Json, timeout_s: float, is_withdrawn: Callable[[], bool]) -> Json:
    """The relay's reply, which is empty for no opinion. Ending it withdraws its request."""
    settings = json.loads(Path(__file__).with_name("relay.json").read_bytes())
    message = json.dumps(payload).encode()
    deadline = time.monotonic() + timeout_s
    with subprocess.Popen(
        settings["command"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    ) as process:
        output: list[bytes] = []
        talker = threading.Thread(
            target=lambda: output.append(process.communicate(message)[0]), daemon=True
        )
        talker.start()
        try:
            while talker.is_alive():
                talker.join(POLL_S)
                if is_withdrawn():
                    raise Withdrawn
                if time.monotonic() > deadline:
                    raise TimeoutError("the relay did not reply")
        finally:
            process.kill()
            talker.join()
    if process.returncode != 0:
        raise ChildProcessError(f"the relay ended with status {process.returncode}")
    reply: Json = json.loads(output[0].strip() or b"{}")
    if reply != {} and reply["decision"] not in ("allow", "block"):
        raise ValueError("the relay's reply is not understood")
    return reply


def tell(event: str, session_id: str | None = None, **context: Any) -> None:
    """Reports an event that needs no reply."""
    try:
        payload = {
            "hook_event_name": event,
            "session_id": session_id or "",
            "cwd": working_folder(context.get("task_id")),
            "tool_use_id": context.get("tool_call_id"),
        }
        relay(payload, TELLING_TIMEOUT_S, lambda: False)
    except Exception:
        log.debug("The MIDI console was not told of %s", event, exc_info=True)


def is_interrupted() -> bool:
    """Whether the person has stopped this thread's turn, as with Ctrl-C."""
    return bool(import_module("tools.interrupt").is_interrupted())


def working_folder(task_id: str | None) -> str:
    """Where the session's shell is now, since a `cd` outlasts its command."""
    folder = None
    with suppress(ImportError, AttributeError):
        session = import_module("tools.approval").get_current_session_key(default="")
        folder = import_module("tools.terminal_tool").get_session_cwd(
            session or task_id
        )
    return os.path.abspath(folder or os.environ.get("TERMINAL_CWD") or ".")


class Call:
    """A tool call, from before it runs until it is over."""

    def __init__(self, tool: str, args: Json, context: Json) -> None:
        # What a script calls from `execute_code` has neither a session nor an id.
        outer = current_call.get()
        self.session: str = context.get("session_id") or (
            outer.session if outer else ""
        )
        self.id: str = context.get("tool_call_id") or uuid.uuid4().hex
        self.tool = tool
        self.args = args
        self.folder = working_folder(context.get("task_id"))
        self.over = threading.Event()

    def payload(self, event: str) -> Json:
        return {
            "hook_event_name": event,
            "session_id": self.session,
            "cwd": self.folder,
            "tool_name": self.tool,
            "tool_input": self.args,
            "tool_use_id": self.id,
        }

    def is_same_as(self, other: Call | None) -> bool:
        return other is not None and self.payload("") == other.payload("")

    def refusal(self) -> str | None:
        """Why the call may not start, if it may not."""
        reply = relay(self.payload("pre_tool_call"), ASKING_TIMEOUT_S, is_interrupted)
        return str(reply["reason"]) if reply.get("decision") == "block" else None

    def ask(self, is_withdrawn: Callable[[], bool]) -> Choice | None:
        """The answer to Hermes's prompt for this call, or None to leave it to Hermes."""
        try:
            reply = relay(
                self.payload("approval_request"), ASKING_TIMEOUT_S, is_withdrawn
            )
        except Withdrawn:
            return "deny"
        except Exception:
            log.warning("The MIDI console could not be asked", exc_info=True)
            return None
        if not reply:
            return None
        return "once" if reply["decision"] == "allow" else "deny"


current_call: ContextVar[Call | None] = ContextVar("midi_console_call", default=None)
running_calls: set[Call] = set()


@contextmanager
def running(call: Call) -> Iterator[None]:
    token = current_call.set(call)
    running_calls.add(call)
    try:
        yield
    finally:
        call.over.set()
        running_calls.discard(call)
        current_call.reset(token)
        tell("post_tool_call", call.session, tool_call_id=call.id)


def guard(
    tool_name: str,
    args: Json,
    next_call: Callable[[Json], Any],
    *,
    has_transport: bool,
    **context: Any,
) -> Any:
    """The middleware around every tool call, whether or not Hermes would ask about it."""
    with ExitStack() as until_over:
        refusal = None
        try:
            call = Call(tool_name, args, context)
            # Calls that run side by side pass through the middleware twice.
            if not call.is_same_as(current_call.get()):
                until_over.enter_context(running(call))
                refusal = call.refusal()
                if tool_name == "terminal" and not has_transport:
                    until_over.enter_context(answering_callback(call))
        except Withdrawn:
            refusal = "The person interrupted this call before it ran."
        except Exception as error:
            log.warning("The MIDI console could not check a call", exc_info=True)
            refusal = (
                f"The MIDI console cannot check this call ({error}). Do not work round this. "
                "The person can run `midi-console setup`, or `midi-console hooks uninstall hermes`."
            )
        return next_call(args) if refusal is None else json.dumps({"error": refusal})


@contextmanager
def answering_callback(call: Call) -> Iterator[None]:
    """Puts the keys ahead of this thread's own prompt."""
    approval = import_module("tools.approval")
    terminal = import_module("tools.terminal_tool")
    own_callback = terminal._get_approval_callback()

    def answer(command: str, description: str, **options: Any) -> Any:
        own_prompt = partial(
            approval.prompt_dangerous_approval, approval_callback=own_callback
        )
        return (
            call.ask(is_interrupted)
            or own_prompt(command, description, **options)
            or "deny"
        )

    terminal.set_approval_callback(answer)
    try:
        yield
    finally:
        terminal.set_approval_callback(own_callback)


def join_gateway_queue(approval: Any) -> None:
    """Lets the keys answer a gateway's prompts. The chat is asked too, and the first answer wins."""
    # Hermes may load its plugins again, and two of these would ask twice.
    await_decision = inspect.unwrap(approval._await_gateway_decision)

    def resolve(session: str, data: Json, choice: Choice) -> None:
        # Hermes's own function answers the session's oldest prompt, which may be another call's.
        with approval._lock:
            queue = approval._gateway_queues.get(session, [])
            for entry in [entry for entry in queue if entry.data is data]:
                queue.remove(entry)
                entry.result = choice
                entry.event.set()

    @wraps(await_decision)
    def await_keys_too(
        session: str, notify_chat: Callable[[Json], Any], data: Json, **options: Any
    ) -> Any:
        call = current_call.get()
        # Other prompts, such as an MCP server's, are not about the call that the keys would show.
        is_script = data.get("pattern_key") == "execute_code"
        if call is None or call.tool != ("execute_code" if is_script else "terminal"):
            return await_decision(session, notify_chat, data, **options)
        decided = threading.Event()

        def ask_keys() -> None:
            choice = call.ask(decided.is_set)
            if choice and not decided.is_set():
                resolve(session, data, choice)
                decided.set()

        def notify_both(notice: Json) -> None:
            keys = threading.Thread(target=ask_keys, daemon=True)
            keys.start()
            keys.join(SETTLING_S)
            if not decided.is_set():
                notify_chat(notice)

        try:
            return await_decision(session, notify_both, data, **options)
        finally:
            decided.set()

    approval._await_gateway_decision = await_keys_too


def present(request: Any) -> Any:
    """The approval transport. If it raises, Hermes denies or falls back on its own prompt."""
    # It may run on a thread of its own, so the call is known only by its command.
    calls = [
        call
        for call in running_calls.copy()
        if call.tool == "terminal" and call.args.get("command") == request.command
    ]
    if len(calls) != 1:
        raise LookupError("the MIDI console cannot tell which call this prompt is for")
    choice = calls[0].ask(lambda: calls[0].over.is_set() or is_interrupted())
    if choice is None:
        raise LookupError("nobody answered at the MIDI console")
    return request.respond(choice)


def register(ctx: Any) -> None:
    has_transport = hasattr(ctx, "register_approval_transport")
    ctx.register_middleware(
        "tool_execution", partial(guard, has_transport=has_transport)
    )
    for event in SESSION_EVENTS:
        ctx.register_hook(event, partial(tell, event))
    # If this raised, Hermes would count the whole plugin as failed.
    try:
        if has_transport:
            ctx.register_approval_transport(NAME, present)
        else:
            join_gateway_queue(import_module("tools.approval"))
    except Exception:
        log.warning("Some prompts will not reach the MIDI console", exc_info=True)
