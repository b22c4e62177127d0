#!/usr/bin/env bash
# Makes a bundled checkpoint: checkpoints/train.sh en-fr|zh-en TRAIN_FILE DEV_FILE
# The files are Tatoeba pairs, English first, from manythings.org/anki.
set -euo pipefail
name=$1
credit="They were written by the contributors of tatoeba.org and selected by manythings.org/anki. Licence: CC BY 2.0 FR."
case $name in
  en-fr)
    options=(--minutes 90 --title "English → French")
    examples=(
      "I bought a red car yesterday." "I am a student."
      "The animal didn't cross the street because it was too tired."
      "She gave him an old black book." "I miss you." "Where did you put my keys?"
      "Priya met Okonkwo in Zagreb." "It is cold. Close the window."
    ) ;;
  zh-en)
    options=(--minutes 17 --reverse --title "Chinese → English")
    examples=(
      "桌子上有一个苹果。" "他每天在图书馆学习英语。" "我是学生。" "你明天想去哪里？"
      "她昨天在公园里见到了她的朋友。" "這本書很有趣。" "请把窗户关上。"
    ) ;;
  *) echo "No recipe for $name. Choose en-fr or zh-en." >&2; exit 1 ;;
esac
for example in "${examples[@]}"; do options+=(--example "$example"); done
heedmap train "$2" --dev "$3" --out "runs/$name" --credit "$credit" "${options[@]}"
mkdir -p "checkpoints/$name"
cp "runs/$name"/{config.json,model.safetensors,tokenizer.model,words.json,README.md} "checkpoints/$name/"
