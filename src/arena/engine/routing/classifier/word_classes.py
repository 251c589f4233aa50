"""Groups words of like meaning, so that what is learnt of one holds for the rarer others.

A class is only a feature: it names no tier, and its weights are learnt like any other's.
"""

import re

# name: (English words, Chinese words). A trailing * matches any ending.
_CLASSES = {
    "fact": (
        "what's|whats|what is|what does|what do|who|when was|when did|where is|which|how many"
        "|how much|how long|how old|what year|is it|is there",
        "是什么|是啥|多少|是谁|哪年|哪一|哪个|是几|几个|几点|叫什么|叫啥|来着|是不是|还是|在哪|吗",
    ),
    "term": (
        "mean|means|stand for|stands for|short for|called|synonym*|antonym*|plural|spell*"
        "|pronounc*|define|definition|opposite|abbreviat*|word for|difference|default|shortcut",
        "意思|全称|缩写|近义词|反义词|怎么读|怎么念|怎么说|拼音|区别|差在|默认|快捷键|指什么|指的",
    ),
    "question": (
        "what|what's|which|who|when|where|how|is|are|does|^do|^can",
        r"什么|啥|哪|谁|多少|吗|咋|怎么|能不能|有没有|是不是|\?",
    ),
    "grounds": (
        "evidence|sources?|cite|studies|trials|references|justify|official|and why|with reasons"
        "|show your|explain why",
        "依据|出处|来源|法条|判例|证据|文献|理由|官方|注明|说明原因",
    ),
    "single": (
        "one|single|one-liner|briefly|only",
        "一句|一行|就一|就这一|一个就|一张就|只动|一页|一屏|一处",
    ),
    "naming": (
        "snake.?case|camel.?case|pascal.?case|kebab|title case|iso|plural|past tense|alphabeti*",
        "驼峰|下划线|短横线|蛇形|繁体|简体|千分位",
    ),
    "standard": (
        "soc ?2|iso ?27001|hipaa|pci|gdpr|fedramp|certified|multi-region|zero trust|monolith",
        "等保|信创|国产化|多活|灾备|上云|零信任|单体|全链路|产业链",
    ),
    "how": ("how do i|how to|how do you|command|flag|syntax", "怎么|咋|如何|命令|语法"),
    "why": (
        "why|diagnos*|debug*|investigat*|figure out|track down|root cause|work out",
        "为什么|为啥|排查|原因|定位|怎么回事|咋回事|咋办|怎么办",
    ),
    "fault": (
        "bug|broken|fail*|crash*|wrong|slow|leak*|flaky|keeps|hang*|stuck|times out|fix",
        "报错|失败|崩|不对|很慢|太慢|泄漏|卡住|超时|修|老是|总是|偶尔|不生效",
    ),
    "convert": (
        "convert|translate|uppercase|lowercase|round|sort|in hex|percent*|average|sum",
        "换算|转成|翻译|译成|大写|小写|等于|百分之|平均|排序|进制",
    ),
    "compose": (
        "write|draft|make|create|draw|wireframe|sketch|rewrite|suggest|implement",
        "写|画|做个|做一|起草|拟|生成|实现|出个|出一",
    ),
    "weigh": (
        "compar*|recommend*|evaluat*|analy*|summar*|review|verify|pros|worth|should|vs",
        "对比|比较|推荐|评估|分析|总结|整理|核实|核对|建议|值不值|值得|划算|调研",
    ),
    "change": (
        "rename|change|update|bump|remove|delete|replace|add|move|set|extract|refactor",
        "改成|改为|改名|重命名|删掉|删除|去掉|加上|加个|加一|添加|替换|更新|升级|换成",
    ),
    "project": (
        "repo|repository|codebase|the project|this project|module|the tests|everywhere|filename",
        "仓库|项目里|代码里|模块|文件里|目录下|配置里|filename",
    ),
    "undertake": (
        "build|migrat*|port|overhaul|redesign|rebuild|re-architect|rebrand|launch|moderni*"
        "|roll out|stand up|consolidat*|digiti*|clone|locali*|establish",
        "搭建|迁移|迁到|重构|重做|重写|改造|建设|自研|开发|筹|建立|建成|搭一|建一|复刻|转型",
    ),
    "whole": (
        "entire|whole|every|all|complete|full|end.to.end|from scratch|from zero|everything"
        "|the lot|across|nothing|company.wide|worldwide|global",
        "整个|整套|全套|整体|全部|所有|从零|从头|一套|完整|全面|全国|全球|全公司|全集团|逐|各|都要",
    ),
    "edifice": (
        "system|platform|compiler|engine|os|kernel|database|browser|novel|book|textbook|thesis"
        "|dissertation|game|app|marketplace|warehouse|erp|crm|curriculum|programme|strategy"
        "|identity|infrastructure|framework|saas|series",
        "系统|平台|编译器|引擎|数据库|浏览器|长篇|本书|教材|论文|游戏|体系|中台|数仓|商城|战略|app",
    ),
    "piece": (
        "script|function|query|email|letter|post|page|screen|chart|logo|icon|poster|speech"
        "|component|endpoint|regex|class|test|tests|paragraph|table",
        "脚本|函数|邮件|一封|一篇|一张|一份|一段|一页|页面|图表|图标|海报|组件|接口|正则|文案|logo",
    ),
    "many": (
        r"dozens|hundreds?|thousands?|millions?|billions?|twenty|thirty|forty|fifty|sixty|eighty"
        r"|decades?|years of|\d{2}[,\d]{0,9}k? (?!words|minutes|seconds|days|hours)[a-z]+s",
        r"[十百千万亿\d]多?[个家台套条份种所座张本国省市]|[几数上][十百千万]|[十百]多?年",
    ),
    "stakes": (
        "downtime|rollback|rollout|cutover|roadmap|governance|complian*|audit*|phased|training",
        "不能停|不停机|不停服|回滚|灰度|路线图|治理|合规|审计|培训|落地|预案|容灾",
    ),
    "sequel": ("then|including|plus|finally|as well as", "最后|然后|包括|还要|还得|涵盖|覆盖|再"),
}
_SUBJECTS = {
    "programming": (
        "python|java|javascript|js|typescript|ts|rust|golang|in go|ruby|php|kotlin|swift|react|vue"
        "|django|flask|spring|node|css|html|regex|array|string|function|class|variable|api|git"
        "|compiler|code*|script|app|tests?|bug|component|backend|parser|algorithm|refactor",
        "函数|数组|字符串|变量|代码|脚本|接口|组件|前端|后端|正则|算法|编译|小程序|线程|编程|单测",
    ),
    "servers": (
        "docker*|kubernetes|k8s|kubectl|nginx|linux|ubuntu|ssh|server*|deploy*|cloud|aws|terraform"
        "|ci|jenkins|dns|cron*|cluster*|backups?|firewall|monitoring|pods?|systemd|disk|certificate"
        "|infrastructure|network|vms?|alert*|container*|command|outage",
        "服务器|集群|容器|部署|运维|告警|监控|备份|机房|上云|磁盘|证书|流水线|镜像|网络|命令|进程",
    ),
    "figures": (
        "datafile|data|dataset|sql|excel|spreadsheet|pandas|average|median|percent*|chart|rows?"
        "|columns?|dashboards?|forecast*|warehouse|revenue|sales|query|metrics|csv|analytics|sum",
        "数据|报表|平均|百分|统计|销量|留存|转化|数仓|指标|预测|表格|清洗|建模|画像|小数|%",
    ),
    "looks": (
        "design*|redesign|logo|colou?rs?|palette|fonts?|layout|wireframe|mock*|poster|icons?|ui|ux"
        "|brand*|rebrand|figma|px|hex|rgb|screens?|signage|packaging|visual|identity|pixels|sketch",
        "设计|配色|颜色|字体|海报|图标|排版|线框|原型|视觉|品牌|尺寸|色值|包装|布局|像素|界面|画",
    ),
    "records": (
        "look up|lookup|find|verify|check|fact.check|official|original|who|capital|confirm|trace"
        "|catalogue|compile|collect",
        "查一?下|查清|查出|查全|核实|核对|出处|官方|原文|原始|是谁|首都|考证|找出|找到|收集",
    ),
    "study": (
        "research|stud(?:y|ies)|papers?|evidence|compar*|market|literature|journal|citation|survey"
        "|recommend|industry|polic(?:y|ies)|trials?|vs|worth|feasibility|competitors?|diligence",
        "研究|调研|论文|文献|对比|比较|行业|产业|政策|综述|期刊|竞品|利弊|划算|选型|尽调|依据|战略",
    ),
    "prose": (
        "email|letter|essay|blog|post|speech|poem|story|novel|book|translat*|synonym*|spell*|words?"
        "|sentence|grammar|draft|rewrite|copy|tone|article*|chapters?|proofread|newsletter|docs",
        "文案|邮件|稿|小说|翻译|润色|义词|成语|错别字|一?篇|封|致辞|剧本|教材|通知|文档|诗|这句",
    ),
}


def classes_in(text: str) -> list[str]:
    return _found(_CLASSES, text)


def subjects_in(text: str) -> list[str]:
    return _found(_SUBJECTS, text)


def _found(classes: dict[str, tuple[str, str]], text: str) -> list[str]:
    return [
        name
        for name, (english, chinese) in classes.items()
        if re.search(rf"\b(?:{english.replace('*', '[a-z]*')})\b|{chinese}", text, re.ASCII)
    ]
