"""A fault that is written, reformatted, renamed, moved and shifted before it is fixed."""

HEAD = """#include "packet.h"

int packet_kind(const struct packet *packet)
{
  int kind = packet->flags & KIND_MASK;
  trace_packet(packet, kind);
  return kind;
}

int packet_checksum(const struct packet *packet)
{
  int total = sum_bytes(packet->data, packet->size);
  return fold_checksum(total, CHECKSUM_BITS);
}
"""
COPY = """
int copy_name(struct packet *packet, char *name)
{
  size_t name_length = read_length(packet);
  memcpy(name, packet->data + 2, name_length + 1);
  note_name(packet, name);
  return finish_name(packet, name_length);
}
"""
FAULTY = "memcpy(name, frame->data + 2, name_length + 1);"
MOVED = COPY.replace("  ", "\t").replace("packet->", "frame->").replace("*packet", "*frame")
MOVED = MOVED.replace("(packet", "(frame")
OTHER = "int name_limit(void)\n{\n\treturn configured_limit(NAME_LIMIT);\n}\n"
SHIFT = "/* Names of peers. */\n#include <string.h>\n\n"


def build_history(repo):
    ids = {"start": repo.commit({"packet.c": HEAD, "names.c": OTHER}, "Start")}
    repo.git("tag", "v1")
    ids["origin"] = repo.commit({"packet.c": HEAD + COPY}, "Add support for names")
    repo.git("tag", "-a", "v2", "-m", "Second")
    tabbed = HEAD.replace("  ", "\t")
    ids["reformat"] = repo.commit({"packet.c": (HEAD + COPY).replace("  ", "\t")}, "Use tabs")
    ids["edit"] = repo.commit({"packet.c": tabbed + MOVED}, "Rename a parameter")
    ids["rename"] = repo.commit({"packet.c": None, "net/wire.c": tabbed + MOVED}, "Make folders")
    ids["move"] = repo.commit({"net/wire.c": tabbed, "names.c": OTHER + MOVED}, "Move names")
    ids["shift"] = repo.commit({"names.c": SHIFT + OTHER + MOVED}, "Describe the file")
    repo.git("tag", "v3")
    mended = SHIFT + OTHER + MOVED.replace("name_length + 1", "name_length")
    files = {"names.c": mended, "tests/names.txt": "long\n"}
    ids["fix"] = repo.commit(files, "Fix a heap buffer overflow in copy_name")
    repo.git("tag", "v4")
    ids["later"] = repo.commit({"NEWS": "The secret of the future\n"}, "Announce")
    return ids


def line_of(text, part):
    return next(number for number, line in enumerate(text.split("\n"), 1) if part in line)
