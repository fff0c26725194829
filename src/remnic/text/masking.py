"""Mask secrets. Each pattern starts at a boundary and has bounded repeats, so time is linear."""

import re

_TOKEN_START = r"(?<![A-Za-z0-9])"
_TOKENS = {
    "github-token": r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{22,}",
    "gitlab-token": r"gl(?:pat|ptt|dt|rt|cbt|oas)-[\w-]{20,}",
    "aws-key": r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",
    "slack-token": r"(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{10,}",
    "stripe-key": r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9]{24,}",
    "google-key": r"AIza[\w-]{35,}|ya29\.[\w-]{20,}|GOCSPX-[\w-]{20,}",
    "api-key": (
        r"sk-(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|sk-[A-Za-z0-9]{20,}|gsk_[A-Za-z0-9]{40,}"
        r"|xai-[A-Za-z0-9]{40,}|hf_[A-Za-z0-9]{30,}|npm_[A-Za-z0-9]{30,}|pypi-[\w-]{50,}"
        r"|SG\.[\w-]{16,64}\.[\w-]{16,}|SK[0-9a-f]{32}\b|do[opr]_v1_[0-9a-f]{40,}"
        r"|shp(?:at|ss|ca|pa)_[0-9a-fA-F]{32}|hv[sb]\.[\w-]{24,}|dckr_pat_[\w-]{20,}"
        r"|lin_api_[A-Za-z0-9]{30,}|ATATT[\w=-]{40,}|sntry[su]_[\w+/=]{30,}|dapi[0-9a-f]{32}"
        r"|AGE-SECRET-KEY-1[A-Z0-9]{50,}|\d{8,10}:AA[\w-]{33}|remnic_[0-9a-f]{48}"
    ),
    "jwt": r"eyJ[\w-]{8,1000}+\.[\w-]{8,20000}+\.[\w-]*",
}
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
    # To its end line or, when that was cut off, as far as the text looks like a key.
    r"(?:(?:[^-]|-(?!----)){0,20000}+-----END [A-Z0-9 ]{0,50}-----"
    r"|(?:(?:\s|\\n){1,20}+[A-Za-z0-9+/=]{16,}+)*+)"
)
_PATTERNS = [
    ("private-key", re.compile(f"(?P<secret>{_PRIVATE_KEY})")),
    *(
        (kind, re.compile(f"{_TOKEN_START}(?P<secret>{pattern})", re.ASCII))
        for kind, pattern in _TOKENS.items()
    ),
    (
        "password",
        re.compile(
            r"://[^\s/:@\[]{0,200}+:(?!\d{1,5}[/,;?#])(?P<secret>[^\s\"'<>]{1,300}?)@"
            r"(?![^\s/@]{0,300}+@|[^\s/@.:]{0,40}+/[^\s/@]{1,40}+@)"  # the password may hold an @
        ),
    ),
    (
        "password",
        re.compile(
            r"\b(?:(?:curl|wget)\b[^\n]{0,200}?\s(?:-u|--user)[ =][\"']?[\w.@-]{1,100}+:"
            r"|mysql\w{0,5}\b[^\n]{0,200}?\s-p|redis-cli\b[^\n]{0,200}?\s-a [\"']?"
            r"|(?:sshpass|(?:docker|podman|az|oc) login)\b[^\n]{0,200}?\s-p [\"']?)"
            r"(?P<secret>[^\s\"']+)"
        ),
    ),
    (
        "secret",
        re.compile(
            r"<[\w:-]{0,30}(?:password|secret|token|api[_-]?key)>(?P<secret>[^<\s]{1,500}+)</", re.I
        ),
    ),
    ("token", re.compile(r"https?://(?P<secret>[\w-]{20,300}+)@")),
    (
        "webhook",
        re.compile(
            r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/(?P<secret>[\w/-]{20,})"
        ),
    ),
    (
        "token",
        re.compile(
            r"(?i:authorization[\"']?: {0,3}[\"']?(?:basic|token|bearer)"
            r"|\bbearer(?= [\w.~+/-]{0,60}\d))"
            r" (?P<secret>[\w.~+/-]{12,}=*)"
        ),
    ),
]
_ASSIGNMENT = re.compile(
    r"(?P<name>(?P<password>pass(?:word|wd|phrase)|(?<![a-z])pwd|_pass)|secret|token|credentials?"
    r"|(?:api|access|secret|private|auth|account|signing|encryption)[ _-]?key(?:_base)?"
    r"|(?-i:_KEY)(?==[\"']?[A-Za-z0-9+/]{20}))"
    r"[\"'`*]{0,3}(?P<sign>[ \t]{0,8}(?:=>|:=|=(?!=)|:(?!:)(?:\*\*)?)[ \t]{0,8}"
    r"|(?: (?:for|of|on)(?: [\w.@-]{1,60}+){1,3}?)? is |(?<=--password) )"
    r"(?:(?P<quote>[\"'`])(?P<quoted>[^\n]{1,500}?)(?P=quote)"
    # Up to the next parameter of a URL or connection string.
    r"|[\"']?(?P<bare>(?:[^\s\"'`;&]|[;&](?![a-z][\w ]{0,30}+=\w))++))",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(
    r"\[masked|\$(?:\{|\(|[A-Z_]+$)|[{<]+[A-Za-z_. -]*[}>]*$|%(?:s$|\(|[A-Z_]+%)|[*xX.…]+$"
    r"|(?i:true|false|none|null|nil|str|string|bool|int|bytes|required|optional)$"
    r"|(?:include|omit|same-origin|<[|/]\w{1,30}\|?>|\[[A-Z]{3,4}\])$"  # fetch(); a model's tokens
)
_CODE = re.compile(
    r"[A-Za-z_.]{1,200}[(\[][A-Za-z_.()\[\]=]*$|(?:self|this|os|process|env|settings|config|args)\."
    r"|(?:[A-Z][a-z]{2,}){2,}$|[~.]/|/[a-z]+/"
)
_TYPE = re.compile(r"(?:Str|String|Bytes|Type|Field|Input|Hash|Value|Policy|Provider)$")
_NAME = re.compile(r"[A-Za-z_.]+")
_WORDS = re.compile(r"[A-Za-z][a-z]*(?:[-_][a-z]+)*|[A-Z]+(?:[-_][A-Z]+)*|[A-Z]{2,6}-?\d{1,3}")


def mask_secrets(text: str) -> tuple[str, list[str]]:
    """Return `text` with each secret replaced by `[masked:kind]`, and the kinds that were found."""
    kinds: list[str] = []

    def masked(match: re.Match[str], start: int, end: int, kind: str) -> str:
        kinds.append(kind)
        return f"{text[match.start() : start]}[masked:{kind}]{text[end : match.end()]}"

    def token(match: re.Match[str]) -> str:
        if _PLACEHOLDER.match(match["secret"]):
            return match[0]
        return masked(match, *match.span("secret"), kind)

    def assignment(match: re.Match[str]) -> str:
        group = "quoted" if match["quoted"] else "bare"
        value = match["quoted"] or match["bare"].rstrip(".,;:)]}")
        if not _is_secret(value, match):
            return match[0]
        kind = "password" if match["password"] else "secret"
        return masked(match, match.start(group), match.start(group) + len(value), kind)

    for kind, pattern in _PATTERNS:  # noqa: B007
        text = pattern.sub(token, text)
    text = _ASSIGNMENT.sub(assignment, text)
    return text, list(dict.fromkeys(kinds))


def _is_secret(value: str, assignment: re.Match[str]) -> bool:
    """Tell a literal value from code, a placeholder, or prose that goes on after a colon."""
    sign, is_password = assignment["sign"], bool(assignment["password"])
    if not value or _PLACEHOLDER.match(value):
        return False
    is_variable = _NAME.fullmatch(value) and value.lower().endswith(assignment["name"].lower())
    is_passphrase = value.isalpha() and is_password and not (":" in sign and _TYPE.search(value))
    if assignment["bare"] and (is_variable or (_CODE.match(value) and not is_passphrase)):
        return False
    if sign == " " or sign.lower().endswith(" is "):
        has_digit = any(character.isdigit() for character in value)
        return (
            has_digit and len(value) >= (6 if is_password else 16) and not _WORDS.fullmatch(value)
        )
    if assignment["quoted"] or sign == "=":
        return is_password or (len(value) >= 6 and not (value.isdigit() and len(value) < 10))
    after = assignment.string[assignment.end() : assignment.end() + 2]
    if _WORDS.fullmatch(value) or not value.isascii():
        return is_password and value.isascii() and not re.match(r" \w", after)
    return is_password or len(value) >= 8
