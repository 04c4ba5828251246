"""What is known of English words before any note is read."""

STOP_WORDS = frozenset(
    """a about after all also am an and any are as at be because been before being both but by ca can could d did
    do does doing each for from had has have having he her here him his how i if in into is it its just ll m may me
    might more most much must my no nor not of on only or other our out over re s shall she should so some such t
    than that the their them then there these they this those through to too up us ve very was we were what when
    where whether which while who whom whose why will with wo would you your""".split()  # noqa: SIM905
)
