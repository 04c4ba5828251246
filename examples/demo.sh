#!/usr/bin/env bash
# The whole loop on a temporary copy of examples/cart: brief, a refused `done`, the fix, an accepted `done`.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R "$(dirname "$0")/cart" "$work/cart"
cd "$work/cart"
export ONWARD_ACTOR=demo XDG_DATA_HOME="$work/data" XDG_STATE_HOME="$work/state"
git init --quiet
git add .
git -c user.name=demo -c user.email=demo@example.com -c commit.gpgsign=false commit --quiet -m "Add the cart"

show() {
    printf '\n$'
    for word in "$@"; do
        case $word in *" "*) printf ' "%s"' "$word" ;; *) printf ' %s' "$word" ;; esac
    done
    echo
    "$@"
}

show onward init --check "python -m unittest"
show onward add "Count quantities in the total"
show onward brief
show onward start
if show onward done; then
    echo "The failing test should have stopped that." >&2
    exit 1
fi
show sed -i.orig 's/price for price, _quantity/price * quantity for price, quantity/' cart.py
rm cart.py.orig
show onward done
show onward status
