"""The English idioms by which a question says what kind of answer it wants, and from where."""

import re

from videoevolve.core.retrieval.times import VIDEO


def _any(*patterns: str) -> re.Pattern[str]:
    """Matches any of them as whole words."""
    return re.compile(rf"(?<!\w)(?:{'|'.join(patterns)})(?!\w)", re.IGNORECASE)


ASIDE = _any(
    r"(?:(?:can|could|would|do) you (?:please )?(?:tell(?: me)?|know|say)|i(?: want|'d like| would like| need) to know"
    r"|i wonder|tell me)(?= (?:wh|how))",
    r"(?:would|do) you (?:say|think)|said to be|mentioned (?:below|above|here)",
    r"(?:text|label|title|caption|heading|words?)(?=(?: below| best| would| could)* (?:describe|fit|suit|match|sum))",
    r"(?:clock|timer|counter|player|timestamp) (?:says|reads|shows)(?= \d)",
    r"in (?:an?|one|two|a few|simple|plain) (?:\w+ )?(?:sentences?|words|nutshell|terms)|in (?:short|brief|general)",
    r"at least once|sooner or later|from (?:the )?(?:start|beginning) to (?:the )?\w+|(?<=\w )stands? for",
    r"from (?:first|earliest) to \w+(?=.*(?:first|last|est)\b)",
    r"in (?:the|this|his|her) (?:trailer|lecture|talk|animation|demo|demonstration|tutorial|screencast|ad)(?=\W*$)",
    rf"before (?:it|(?:the|this) {VIDEO}) (?:ends|is over)",
)
"""Courtesies and figures of speech, whose words would otherwise be taken for a channel, a time or an order."""
SUMMARY = _any(
    r"summar\w+|overview|gist|synopsis|recap|tl;?dr|genre|sum (?:\w+ )?up|the (?:story|plot)(?:line)?\W*$",
    rf"(?:this|it|that|{VIDEO})(?: is)?(?: all| \w+ly)? about(?: overall)?\W*$",
    r"^what (?:is being|does (?:it|this|(?:the|this) \w+)) (?:teach|taught|(?:demonstrat|advertis|promot)ed?)\W*$",
    r"(?:main|central|overall|key) (?:topic|idea|point|theme|subject|message|content|takeaway)s?",
    rf"(?:topic|subject|theme|purpose|point) of (?:the|this) {VIDEO}|(?:kind|sort|type) of {VIDEO}",
)
TIMES = _any(r"how (?:many times|often)|number of times|how many (?:separate |different )?(?:scenes|instances)")
COUNT = _any(r"how many|^count")
WHEN = _any(
    r"^when (?:is|are|was|were|do|does|did|can)",
    r"(?:what|which) (?:time|point|moment|timestamp)(?! is (?:it|shown|displayed|on))",
    r"^when\b.*\b(?:appears|is shown|is said)\W*$|^where do(?:es)?\b.*\b(?:appear|show up)\W*$",
    rf"where in (?:the|this) {VIDEO}|^(?:find|locate|show me|jump to|take me to)",
)
PARTICULAR = _any(r"^(?:who|whose|why|where)")
IDENTITY = _any(r"^(?:who|what|where|when)(?:'s| is| was| are| were| will) the")
"""Asks after one named thing, so every word of the name matters."""
LENGTH = _any(rf"(?:how long is|what is the (?:length|duration) of) (?:it|this|(?:the|this) {VIDEO})\W*$")
ASKS_WHEN = _any(r"when (?:is|are|was|were|do|does|did|can|will|would|should|has|have)|^when(?!.*\b(?:wh|how))")
YES_NO = _any(r"^(?:is|are|was|were|do|does|did|has|have|can(?! you (?:tell|say|desc)))(?!.*\b(?:or|what|which)\b)")

TITLE = _any(rf"title|name of (?:the|this) {VIDEO}|{VIDEO} (?:is )?(?:called|named)")
WRITTEN = _any(
    r"written|writing|printed|typed|spel[lt]\w*|lettering|text|titles?|headings?|headline|label\w*|credit\w*",
    TITLE.pattern,
    r"(?:words?|numbers?|names?|code|date|price|letters?) (?:is|are|was|were) on",
    r"url|web address|slides?|signs?|banner|logo|time is (?:shown|displayed|on)",
    r"(?:does|do|did) (?:\w+ ){1,2}"
    r"(?:button|dialog|menu|window|pop-?up|card|poster|board|caption|note|message)s?"
    r"(?: (?:in|on|at)(?: \w+){0,3})? +(?:say|read|ask)",
    r"screen (?:says?|reads?)|it says? on",
    r"(?:words?|numbers?|names?|code|message|date|year|price|letters?|web ?site|address)\b.*\b"
    r"(?:shown?|shows|displayed|appears?|flash\w*|screen|visible)",
)
SAID = _any(
    r"says?|said|saying|speak\w*|spoken|speech|narrat\w+|mention\w*|talk\w* about|tells|told|explain\w*",
    r"discuss\w*|according to|hear[sd]?|asks?|claims?|repl(?:y|ies)|dialogue",
)
SAID_OF = _any(
    r"(?:he|she|they|narrator|speaker|lecturer|presenter) (?:says?|said|mentions?|talks?|explains?)|mentioned"
)
"""Asks for speech even beside a word for writing: "what does she say about credit cards?"."""
SPEAKER = re.compile(
    r"\b(?:does|did|do) (?:[\w'-]+ ){1,4}?(?=(?:say|ask|tell|mention|explain|claim|reply|talk)\b)", re.I
)
"""Who speaks. A transcript does not say, so it is no part of what to look for."""
LOOKS = _any(
    r"colou?r\w*|wear\w*|dressed|hold\w*|carr(?:y|ies|ying)|doing|looks? like|shape(?! *\?)",
    r"visible|seen?|shown|appears?",
    r"background|weather|sit(?:s|ting)?|stand(?:s|ing)?|rid(?:es?|ing)|animals?|creature|vehicles?|furniture|room",
    r"hair|setting|takes? place|filmed|made of",
)

OTHERS = _any(
    r"(?:all|any|each|every|the|its|no)(?: of| the| two| three| four)* (?:others?|rest|remaining|alternatives)"
    r"(?: two| three)?(?: options?| ones| events| scenes)?|(?:every|any)thing else"
)
"""The options but the answer. To come before them is to be first."""
FIRST = _any(
    r"first|1st|earl(?:y|ier|iest)(?! than)|soon(?:er|est)(?! than)|initially|leads?(?: off|\W*$)|kicks? off",
    r"(?:opens|starts|begins) (?:this|these|the (?:sequence|group|series))|opening(?= words| line)",
    r"(?:smallest|lowest) time\w*|(?:close|neare)(?:st|r) (?:to )?the (?:start|beginning)",
)
LAST = _any(
    r"last|latest|later(?! than)|most recent(?:ly)?|final(?! cut)|finally|(?:furthest|farthest) (?:in|into|along)",
    r"closing(?= words| line)|(?:largest|highest) time\w*|(?:close|neare)(?:st|r) (?:to )?the end",
)
NEGATION = _any(r"not|never|nowhere|absent|missing|except|omitted|excluded|cannot|incorrect|false|\w+n['’]t|left out")
OTHERS_NEGATED = _any(
    rf"(?:two|three|others|rest|all but one)\b(?:(?!which|what)[^.?;])*?{NEGATION.pattern}|not [^.?;]*\bbut"
)
"""Says that the wrong options are absent, so it asks for the one that is present."""

MOVES = r"(?:cut|switch|move|turn|go|change|transition|shift|jump)(?:e?s)?(?: on| away)?"
MOVES_ON = rf"{MOVES} to(?= what| which| from|\W*$)|{VIDEO} {MOVES} from"
RELATION = _any(
    r"(?P<before>before(?:hand)?|prior to|preced(?:es?|ing)|predecessor|previous(?:ly)?|ahead of|(?:earli|soon)er than"
    r"|lead(?:s|ing)? (?:up |in)?to|(?:followed|succeeded|replaced) by|gives? way to)",
    r"(?P<after>after(?:wards?)?|(?<!the )(?<!these )following|follows?|succe(?:eds?|eding|ssor)|once|later than"
    r"|subsequent(?:ly| to)?|next(?! to\b)|then|preceded by|replaces?|takes? over from|on the heels of"
    rf"|{MOVES_ON}|following(?= (?:scene|clip|shot|one)\W*$))",
    r"(?P<during>when|while|during|as soon as)",
)
ADVERB = _any(rf"next|then|afterwards?|beforehand|previous\w*|subsequent\w*|\w+ing|\w+ (?:that|this|it)|{MOVES_ON}")
"""A relation in this form points back at an earlier clause, and does not have it as its subject."""
EDGE = _any(
    r"(?P<after>end(?:s|ed)?|finish(?:es|ed)|conclude[sd]|stops|is over|is done|wraps up|leaves off)",
    r"(?P<before>starts|started|begins|began|start of|beginning of|earlier|until|from (?:which|what))",
)
"""Beside a scene, names the edge of it where the answer lies."""
OVER = _any(r"(?:ends|ended|finishes|finished|concludes|stops|is over|is done|wraps up)\W*$|finished showing")
ASKING = re.compile(
    r"\b(?:what|which(?<!in which))\b|(?:^|[,;:.!—-])\s*(?:who|where|how|why|name|pick|choose|select|identify)\b",
    re.IGNORECASE,
)
"""Where the clause that asks begins."""
PRESENCE = _any(r"there|any\w*|ever|appears?|shown?|seen?|visible|mention\w*|talk about|discuss\w*|in the " + VIDEO)
"""In a yes-or-no question, asks only whether something is in the video."""
ATTRIBUTE = _any(
    r"colou?r\w*|shape(?! *\?)|wear\w*|dressed|hold\w*|carry\w*|looks? like|made of|weather|setting|filmed"
)
"""What a question asks of a thing, as against the thing."""
PASSING = _any(r"enter\w*|pass\w*|comes?|came|go|went|walk\w*|driv\w+|cross\w*|arriv\w+|appear\w*|total|altogether")
LABELLED = _any(r"number|code|name|password|price|date|word|id|plate|score|temperature|how much")
"""Asks for what a label may hold."""
SEEABLE = _any(
    r"(?:what|who)(?:'s| is| are) (?:on|in|under|behind|beside|next to|above|near|this|that)|^where (?:is|are)",
    r"^(?:is|are) .* or",
    r"(?:kind|sort|type|breed|species) of|how many|\w+ing\W*$|landscape|scenery|objects?|food|clothes|clothing|sport",
)
"""With `LOOKS`, what a picture may answer."""
UNSEEABLE = _any(
    r"why|when|will|would|names?|named|called|who (?:is|are|was|were)(?! \w+ing)|whose",
    r"how (?:much|old|long|heavy|fast|far|tall)|how many \w+ (?:does|do|did) .* have",
    r"year|date|age|born|price|costs?|brand|make|model|company|country|city|capital|nationality|job|salary|owns?|owner",
    r"director|directed|composer|composed|author|wrote|music|song|sound|score|won|wins?|means?|meaning|thinks?|password",
)
"""Asks for what no picture shows, unless in writing."""
