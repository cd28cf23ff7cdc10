"""Six scripted STS3215 servos on a pty, which Feetech's own SDK reads on a second one.

It prints `port PATH`. Each typed line is one of:
`set ID REGISTER VALUE`; `mute ID COUNT`, which drops that many of a servo's replies;
and `sdk`, which prints `sdk JSON` with each servo's torque, goal and position.
"""

import json
import os
import sys
import threading
import time
import tty

import scservo_sdk as sdk  # type: ignore[import-not-found]

READ, SYNC_READ, SYNC_WRITE = 0x02, 0x82, 0x83
MIN, MAX, OFFSET, TORQUE, GOAL, POSITION, SPEED = 9, 11, 31, 40, 42, 56, 58
STEPS_A_SECOND = 3400
NEGATIVE = 1 << 11


class Servo:
    def __init__(self) -> None:
        self.memory = bytearray(256)
        self.muted = 0
        self.moved = time.monotonic()
        for register, value in (
            (MIN, 1000),
            (MAX, 3000),
            (OFFSET, NEGATIVE | 120),
            (POSITION, 2000),
        ):
            self[register] = value

    def __getitem__(self, register: int) -> int:
        return int.from_bytes(self.memory[register : register + 2], "little")

    def __setitem__(self, register: int, value: int) -> None:
        self.memory[register : register + 2] = value.to_bytes(2, "little")

    def advance(self) -> None:
        now = time.monotonic()
        most = round((now - self.moved) * STEPS_A_SECOND) * self.memory[TORQUE]
        step = max(-most, min(most, self[GOAL] - self[POSITION]))
        self[POSITION] += step
        self[SPEED] = abs(step)
        self.moved = now


servos = {number: Servo() for number in range(1, 7)}
lock = threading.Lock()


def reply(number: int, start: int, size: int) -> bytes:
    servo = servos[number]
    if servo.muted:
        servo.muted -= 1
        return b""
    body = bytes([number, size + 2, 0]) + servo.memory[start : start + size]
    return b"\xff\xff" + body + bytes([~sum(body) & 0xFF])


def answer(number: int, instruction: int, parameters: bytes) -> bytes:
    start, size, rest = parameters[0], parameters[1], parameters[2:]
    for servo in servos.values():
        servo.advance()
    if instruction == SYNC_WRITE:
        for at in range(0, len(rest), size + 1):
            memory = servos[rest[at]].memory
            memory[start : start + size] = rest[at + 1 : at + 1 + size]
        return b""
    assert instruction in (READ, SYNC_READ)
    return b"".join(reply(each, start, size) for each in rest or [number])


def open_port() -> str:
    cable, port = os.openpty()
    tty.setraw(port)

    def serve() -> None:
        with open(cable, "rb") as wire:
            while head := wire.read(4):
                body = wire.read(head[3])
                assert head[:2] == b"\xff\xff" and sum(head[2:] + body) & 0xFF == 0xFF
                with lock:
                    os.write(cable, answer(head[2], body[0], body[1:-1]))

    threading.Thread(target=serve, daemon=True).start()
    return os.ttyname(port)


def main() -> None:
    port, packets = sdk.PortHandler(open_port()), sdk.PacketHandler(0)
    port.openPort()
    # Its own limit of 16 ms is too short for a busy machine.
    port.setPacketTimeout = lambda _: port.setPacketTimeoutMillis(10_000)

    def read_all(register: int, size: int) -> list[int]:
        group = sdk.GroupSyncRead(port, packets, register, size)
        for number in servos:
            group.addParam(number)
        assert group.txRxPacket() == sdk.COMM_SUCCESS
        return [group.getData(number, register, size) for number in servos]

    print("port", open_port(), flush=True)
    for line in sys.stdin:
        verb, *words = line.split()
        numbers = [int(word) for word in words]
        if verb == "set":
            servos[numbers[0]][numbers[1]] = numbers[2]
        elif verb == "mute":
            servos[numbers[0]].muted = numbers[1]
        else:
            seen = {
                "torque": read_all(TORQUE, 1),
                "goal": read_all(GOAL, 2),
                "position": read_all(POSITION, 2),
            }
            print("sdk", json.dumps(seen), flush=True)


if __name__ == "__main__":
    main()
