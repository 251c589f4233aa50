"""Pictures, articles and pages for the tests of rendering."""

FLOW = "graph LR\n  A[提交订单] --> B{库存充足?}\n  B -->|是| C[Ship it]\n  B -->|否| D[补货]"
BAD_FLOW = "graph LR\n  A[[[ --> --> }"


def svg(body, size='viewBox="0 0 400 200"'):
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-size="16">\n{body}\n</svg>\n'


def text(x, y, words, more=""):
    return f'<text x="{x}" y="{y}" {more}>{words}</text>\n'


def fenced(source):
    return f"```mermaid\n{source}\n```\n"


def page(body):
    return f'<!doctype html>\n<html lang="en"><title>Shop</title>\n<main>{body}</main></html>\n'


CLEAR = svg(text(20, 50, "客户端") + text(200, 50, "Server"))
OVERLAPPING = svg(text(20, 50, "客户端发送请求") + text(50, 53, "Server answers"))
CLIPPED = svg(text(330, 50, "负载均衡器与网关"))
ARTICLE = "# 请求的路径\n\n见下图。\n\n![路径](path.svg)\n"
