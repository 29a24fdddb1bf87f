#!/bin/sh
# The demo's agent for every role. It calls no model, and its token counts are made up.
set -e
prompt=$(cat)
if [ "$KEELSON_ROLE" = planner ]; then
    keelson usage add --model scripted-large --input 20000 --output 2000
else
    keelson usage add --model scripted-small --input 60000 --output 4000
fi
case $KEELSON_TASK_TITLE in
Build*)
    case $prompt in *'Tasks below it'*) ;; *) keelson task import - <<PLAN ;; esac
- Add lengths
  scope: ./src/length.rs
- Add masses
  scope: ./src/mass.rs
- Add a version
- Convert a label
  after: Add lengths, Add masses
  accept: grep -q mass src/label.rs
PLAN
    ;;
'Add lengths')
    echo 'pub const METRES_PER_MILE: f64 = 1609.344;' >src/length.rs
    echo 'pub mod length;' >>src/lib.rs
    ;;
'Add masses')
    echo 'pub const GRAMS_PER_POUND: f64 = 453.59237;' >src/mass.rs
    echo 'pub mod mass;' >>src/lib.rs
    ;;
'Add a version') exec keelson task 'done' --no-change --why 'The manifest has one' ;;
'Convert a label')
    case $prompt in
    *'review blocked'*) echo 'pub fn grams(pounds: f64) -> f64 { pounds * crate::mass::GRAMS_PER_POUND }' >src/label.rs ;;
    *)
        echo 'pub fn grams(mass: f64) -> f64 { todo!() }' >src/label.rs
        echo 'pub mod label;' >>src/lib.rs
        ;;
    esac
    ;;
esac
keelson task 'done'
