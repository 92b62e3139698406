"""Notifications through the freedesktop service on the session bus."""

import html
import os
from collections import deque
from typing import Any

from jeepney import DBusAddress, DBusErrorResponse, HeaderFields, MatchRule, new_method_call
from jeepney.bus_messages import message_bus
from jeepney.io.blocking import open_dbus_connection
from jeepney.wrappers import unwrap_msg

from memsyncd.desktop.notify import NoDesktop, Notification

_NAME = "org.freedesktop.Notifications"
_SERVICE = DBusAddress("/org/freedesktop/Notifications", bus_name=_NAME, interface=_NAME)
_REPLY_SECONDS = 10


def show(notification: Notification) -> str | None:
    if not os.environ.get("DBUS_SESSION_BUS_ADDRESS"):
        raise NoDesktop("there is no session bus")
    try:
        with open_dbus_connection() as bus:
            return _converse(bus, notification)
    except (OSError, RuntimeError, ValueError, DBusErrorResponse) as error:
        raise NoDesktop(str(error)) from error


def _converse(bus: Any, notification: Notification) -> str | None:
    def send(message: Any) -> Any:
        return unwrap_msg(bus.send_and_get_reply(message, timeout=_REPLY_SECONDS))

    (capabilities,) = send(new_method_call(_SERVICE, "GetCapabilities"))
    (server,) = send(message_bus.GetNameOwner(_NAME))
    body = notification.body
    if "body-markup" in capabilities:
        body = html.escape(body, quote=False)
    buttons = notification.buttons if "actions" in capabilities else ()
    actions = [word for label in buttons for word in (label, label)]
    # Any program on the bus can send this signal. Only the server's counts as a press.
    rule = MatchRule(type="signal", interface=_NAME, sender=server)
    send(message_bus.AddMatch(rule))
    with bus.filter(rule, queue=deque()) as signals:
        lifetime = 0 if buttons else -1  # Until answered, or the server's default.
        hints: dict[str, object] = {}
        arguments = ("memsyncd", 0, "dialog-warning", notification.title, body, actions, hints)
        (number,) = send(
            new_method_call(_SERVICE, "Notify", "susssasa{sv}i", (*arguments, lifetime))
        )
        notification.on_shown()
        answer = None
        while buttons and answer is None and not notification.withdrawn.is_set():
            try:
                signal = bus.recv_until_filtered(signals, timeout=1)
            except TimeoutError:
                continue
            member = signal.header.fields[HeaderFields.member]
            if member == "ActionInvoked" and signal.body[0] == number:
                answer = str(signal.body[1])
            elif member == "NotificationClosed" and signal.body[0] == number:
                return None
        if buttons:  # Some servers leave it up after a press.
            close = new_method_call(_SERVICE, "CloseNotification", "u", (number,))
            bus.send_and_get_reply(close, timeout=_REPLY_SECONDS)
    return answer
