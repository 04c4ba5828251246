"""What is known of English words before any note is read."""

STOP_WORDS = frozenset(
    """a about after all also am an and any are as at be because been before being both but by ca can could d did
    do does doing each for from had has have having he her here him his how i if in into is it its just ll m may me
    might more most much must my no nor not of on only or other our out over re s shall she should so some such t
    than that the their them then there these they this those through to too up us ve very was we were what when
    where whether which while who whom whose why will with wo would you your""".split()  # noqa: SIM905
)

# Words that turn up in talk on any subject. Sharing them with a note says little, however rare they are among
# the notes. Those in one string, with no set to build, because every hook loads this module.
_EVERYDAY = """
able above across act actual actually add afternoon again against ago agree ahead allow almost alone along already
alright although always amazing among amount another answer anybody anymore anyone anything anyway apart appear
appreciate area around ask available average avoid away awesome back bad based basic become begin behind believe
below best better between big bit book break bring busy buy bye call came cannot care careful carry case cause
certain chance change check cheers child children choice choose city clean clear close cold come common complete
consider continue cool correct cost country couple course cover current cut day deal decide deep definitely describe
detail difference different difficult done doubt down during early earth easily easy effect eight either else end
enough especially even evening ever every everyone everything exact exactly example excellent expect explain eye face
fact fair fall family famous far fast feel few find fine finish first five fix follow food forget form forward found
four free friend front full fun further gave general get give given go gone good got great grow guess half hand
happen happy hard head hear hello help hey hi high history hmm hold home hope hour house however huge human idea
important include inside instead interesting keep kind knew know known large last late later learn least leave left
less let life light like likely little live long look lose lost lot love low made main make man many matter maybe
mean meant middle mind minute miss moment money month morning move myself name natural near need never new next nice
night nine none nope normal nothing now number off offer often oh ok okay old once one open order otherwise outside
own part past people perfect perhaps person pick piece place plan play please point possible prefer pretty probably
problem proceed provide put question quick quite rather ready real really reason remember rest right room rule run
safe said same saw say second see seem seen sense set seven several short show side simple since six small someone
something sometimes soon sorry sound stand start stay step still stop story stuff suggest suppose sure system take
taken talk tell ten thank thing think third though thought three time today together told tomorrow tonight took top
total toward true try turn two under understand unless until upon use useful usual wait walk want watch water way
week welcome well went whatever white whole win within without wonder word work world worry worth write written
wrong wrote yeah year yep yes yesterday yet young yourself
""".replace("\n", " ")
_ENDINGS = ("", "s", "es", "d", "ed", "ing", "ly", "r", "er", "st", "est")


def is_everyday(word: str) -> bool:
    """True for a stop word, one character, a small number, and the words above with any regular ending."""
    if word in STOP_WORDS or len(word) < 2 + word.isdecimal():
        return True
    for ending in _ENDINGS:
        if word.endswith(ending) and len(stem := word.removesuffix(ending)) > 1 + bool(ending):
            spellings = [stem, stem + "e", stem[:-1] * (stem[-1] == stem[-2])] if ending == "ing" else [stem]
            if any(f" {spelling} " in _EVERYDAY for spelling in spellings):
                return True
    return False
