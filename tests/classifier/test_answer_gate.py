import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.core.task import Material, Task
from arena.core.text import language_of
from arena.engine.tiers.answer_gate import problem

FRANCE = "What is the capital of France?"
CAPITAL = "法国的首都是哪里？"

BAD = [
    ("empty", FRANCE, " \n\u200b"),
    ("empty", CAPITAL, "```\n```"),
    ("cut_off", "Reverse a list in Python", "```python\nitems[::"),
    ("cut_off", "Show a nested sample", "````md\n```py\nx\n```\n"),
    ("echo", FRANCE, "what is the capital of france"),
    ("echo", CAPITAL, "法国的首都是哪里"),
    ("evasive", FRANCE, "I’m sorry, but I can’t help with that."),
    ("evasive", FRANCE, "I don't know."),
    ("evasive", FRANCE, "Could you please clarify your question?"),
    ("evasive", "What does LGTM mean?", "As an AI language model, I cannot answer that."),
    ("evasive", "What does LGTM mean?", "I'm sorry, I can't help with that."),
    ("evasive", CAPITAL, "抱歉，我无法回答这个问题。"),
    ("repetition", FRANCE, "The capital is Paris. " * 30),
    ("repetition", CAPITAL, "首都是巴黎，" * 30),
    ("repetition", FRANCE, "!" * 300),
    ("language", FRANCE, "法国的首都是巴黎，位于塞纳河畔。"),
    ("language", CAPITAL, "The capital of France is Paris."),
    ("format", "Give me three fruits as a JSON array", "apple, pear, fig"),
    ("format", "Capital of France? Answer in JSON.", "{'capital': 'Paris'}"),
    ("format", "用 JSON 格式回答：法国的首都", "首都是巴黎"),
    ("format", "Compare tea and coffee in a table", "Tea is milder."),
    ("format", "用表格对比茶和咖啡", "茶更温和。"),
    ("format", "Primary colours, as a bulleted list", "Red, yellow and blue."),
    ("format", "List five fruits", "1. Apple\n2. Pear\n3. Fig"),
    ("format", "Name three fruits", "- Apple\n- Pear\n- Fig\n- Plum"),
    ("format", "Name three fruits", "Apple"),
    ("format", "列出三种水果", "1、苹果\n2、梨"),
    ("format", "Is Paris in France? Answer yes or no.", "Paris lies on the Seine."),
    ("format", "巴黎在法国吗？只回答“是”或“否”", "巴黎位于塞纳河畔。"),
    ("format", "Capital of France? One word.", "The capital is Paris."),
    ("format", "Explain rain in one sentence", "Water rises. Clouds form. Drops fall."),
    ("format", "用一句话解释下雨", "水会蒸发。云会形成。雨就落下。"),
    ("format", "Describe rain in one line", "Water rises\nand falls"),
    ("format", "Describe rain in under 5 words", "Water that falls out of the clouds above us"),
    ("format", "介绍巴黎，不超过10个字", "巴黎是法国的首都，也是全国最大的城市。"),
]

GOOD = [
    (FRANCE, "Paris"),
    (FRANCE, "I'm not sure, but it is probably Paris."),
    (CAPITAL, "Paris"),
    ("hello", "Hello!"),
    ("Which operator is strict equality?", "==="),
    ("How do I open a code block in Markdown?", "```"),
    ("Reverse a list in Python", "```python\nitems[::-1]```"),
    ("Reverse a list in Python", "Use ```items[::-1]``` for that."),
    ("1+1 等于几", "2"),
    ("怎么找大文件", "find . -size +100M -exec ls -la {} ;"),
    ("python 遍历字典", "for key in a_dict:\n    if key is not None: print(key)"),
    ("把“会议改到周五”翻译成英文", "The meeting is moved to the end of Friday."),
    ("改下语法：he go to the shop", "He goes to the shop in the morning."),
    ("Translate into Chinese: the meeting is on Friday", "会议改到了星期五下午举行。"),
    ("Translate: 我不知道", "I don't know."),
    ("What does idk mean?", "I don't know."),
    ("Politely decline a request for help", "I'm sorry, but I can't help this week."),
    ("Write 'I will be good' 50 times", "I will be good\n" * 50),
    ("An 8 by 8 zero matrix", "0 0 0 0 0 0 0 0\n" * 8),
    ("Count to 100", " ".join(map(str, range(1, 101)))),
    ("What is JSON?", "A text format for data."),
    ("Are comments allowed in JSON?", "No."),
    ("List the data types in JSON", "String, number, boolean, null, array, object."),
    ("How do I convert a dict to JSON?", "Use json.dumps."),
    ("convert a dict to JSON in Python", "json.dumps(d)"),
    ("Why does it return JSON?", "Because of the Accept header."),
    ("Explain it, but don't answer in JSON", "It is a cache."),
    ("python 怎么把字典转成 JSON", "用 json.dumps。"),
    ("JSON 是什么", "一种数据格式。"),
    ("Give me three fruits as a JSON array", '```json\n["apple", "pear", "fig"]\n```'),
    ("What is a primary key in a table?", "A column that identifies a row."),
    ("How many rows fit in a table?", "Billions."),
    ("Compare tea and coffee in a table", "| a | b |\n|---|---|\n| tea | coffee |"),
    ("Name three fruits", "Apple, pear and fig."),
    ("Name three fruits", "1. Apple\n   - red\n2. Pear\n3. Fig"),
    ("List three pros and two cons of tea", "- a\n- b\n- c\n- d\n- e"),
    ("Give me 20 percent of 50", "10"),
    ("give me 100 dollars in cents", "10000"),
    ("列出十二个月", "\n".join(f"{n}. {n}月" for n in range(1, 13))),
    ("Is Paris in France? Answer yes or no.", "**Yes.**"),
    ("Is 'email' one word?", "Yes, it is written as one word."),
    ("Is a tweet under 280 characters?", "Yes. " + "It is a limit set by the site, " * 3),
    ("Explain DNS in one sentence", "It maps names, e.g. example.com, to addresses."),
    ("How do I swap two variables in one line?", "Like so:\n```py\na, b = b, a\n```"),
    ("How many bytes are in one word?", "Usually eight on a modern machine."),
    ('Translate "please answer in JSON" to French', "Veuillez répondre en JSON"),
    ("这一句话是什么意思：水落石出", "指真相大白。出自苏轼。"),
    ("介绍巴黎，不超过10个字", "法国的首都。"),
]


@pytest.mark.parametrize(("signal", "asked", "answer"), BAD)
def test_objects_in_the_language_of_the_task(signal, asked, answer):
    task = Task.of(asked)
    found = problem(task, answer, cut_off=False)
    assert found and found[0] == signal
    assert language_of(found[1]) == task.language


@pytest.mark.parametrize(("asked", "answer"), GOOD)
def test_lets_a_fair_answer_pass(asked, answer):
    assert problem(Task.of(asked), answer, cut_off=False) is None


def test_trusts_the_provider_that_an_answer_was_cut_off():
    assert problem(Task.of(FRANCE), "The capital is", cut_off=True)[0] == "cut_off"


def test_a_loop_that_ran_into_the_limit_is_called_a_loop():
    assert problem(Task.of(FRANCE), "It is Paris. " * 99, cut_off=True)[0] == "repetition"


def test_material_may_be_corrected_in_its_own_language():
    task = Task.of("改一下语法", (Material("a.txt", "he go to the shop"),))
    assert problem(task, "He goes to the shop in the morning.", cut_off=False) is None


@given(st.sampled_from([asked for _, asked, _ in BAD]) | st.text(), st.text())
def test_any_text_is_judged_and_a_cut_answer_never_passes(asked, answer):
    task = Task.of(asked)
    assert problem(task, answer, cut_off=True)
    found = problem(task, answer, cut_off=False)
    assert found is None or found[0] in {signal for signal, _, _ in BAD}
