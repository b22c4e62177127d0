#!/usr/bin/env bash
# Makes the bundled zh-en: checkpoints/train.sh TRAIN_FILE DEV_FILE
# The files are Tatoeba pairs, English first, from manythings.org/anki. en-fr is in recipes/.
set -euo pipefail
credit="They were written by the contributors of tatoeba.org and selected by manythings.org/anki. Licence: CC BY 2.0 FR."
options=(--minutes 17 --reverse --title "Chinese → English" --credit "$credit")
examples=(
  "桌子上有一个苹果。" "他每天在图书馆学习英语。" "我是学生。" "你明天想去哪里？"
  "她昨天在公园里见到了她的朋友。" "這本書很有趣。" "请把窗户关上。"
)
for example in "${examples[@]}"; do options+=(--example "$example"); done
heedmap train "$1" --dev "$2" --out runs/zh-en "${options[@]}"
cp runs/zh-en/{config.json,model.safetensors,tokenizer.model,words.json,README.md} checkpoints/zh-en/
