"""Tiny models of every family, built from their configs, with tokenizers that need no download."""

import functools
import json
import string

import tokenizers
import torch
import transformers as hf

TEXT = "The cat sat on the mat, and the dog ran to the red barn."
CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content | trim }}<|im_end|>\n"
    "{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
WINDOW = 4
VOCABULARY = 320


def byte_tokenizer(**options):
    """Like GPT-2's."""
    inner = tokenizers.ByteLevelBPETokenizer()
    specials = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    inner.train_from_iterator([TEXT] * 2, 300, show_progress=False, special_tokens=specials)
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=inner._tokenizer, eos_token=specials[0], **options
    )


def word_tokenizer():
    """Like BERT's."""
    letters = string.ascii_lowercase + string.digits
    words = dict.fromkeys(["the", "cat", "sat", "on", "mat", "and", "dog", "ran", "to", "red"])
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words, *letters, *".,?!'-[]"]
    pieces += [f"##{letter}" for letter in letters]
    return hf.BertTokenizer({piece: index for index, piece in enumerate(pieces)})


def spaced_pieces():
    """A SentencePiece vocabulary, for the tokenizers of T5, mBART and NLLB."""
    return ["<s>", "<pad>", "</s>", "<unk>", "▁", *string.ascii_letters, *".,?"]


def train_sentencepiece(path, text):
    import sentencepiece

    with path.open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter([text] * 9),
            model_writer=file,
            model_type="bpe",
            vocab_size=60,
            hard_vocab_limit=False,
            minloglevel=2,
        )
    model = sentencepiece.SentencePieceProcessor(str(path))
    pieces = ["<pad>", *map(model.id_to_piece, range(len(model)))]
    path.with_suffix(".json").write_text(json.dumps({p: i for i, p in enumerate(pieces)}))
    return str(path), str(path.with_suffix(".json"))


PLAIN = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "intermediate_size": 48,
    "initializer_range": 0.2,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 0,
}
GROUPED = PLAIN | {"num_key_value_heads": 2, "head_dim": 8}
SLIDING = GROUPED | {"sliding_window": WINDOW}
MIXED = {"layer_types": ["sliding_attention", "full_attention"]}
TWO_STACKS = {
    "d_model": 32,
    "encoder_layers": 2,
    "decoder_layers": 3,
    "encoder_attention_heads": 4,
    "decoder_attention_heads": 2,
    "encoder_ffn_dim": 48,
    "decoder_ffn_dim": 48,
    "init_std": 0.2,
    "pad_token_id": 0,
    "decoder_start_token_id": 2,
    "eos_token_id": 3,
}
T5 = {"d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 4}
LONGROPE = {
    "max_position_embeddings": 64,
    "original_max_position_embeddings": 16,
    "rope_parameters": {
        "rope_type": "longrope",
        "rope_theta": 10000.0,
        "short_factor": [1.0] * 4,
        "long_factor": [4.0] * 4,
    },
}
LATENT = {
    "num_key_value_heads": 4,
    "first_k_dense_replace": 2,
    "q_lora_rank": 16,
    "kv_lora_rank": 16,
    "qk_nope_head_dim": 8,
    "qk_rope_head_dim": 4,
    "v_head_dim": 6,
}
ALONE = "qkv value"  # what is hidden of a model that opens with its weights alone

# Its name in docs/models.md: (class, config, the panels that must be hidden).
FAMILIES = {
    "T5": ("T5ForConditionalGeneration", T5 | {"decoder_start_token_id": 0}, ""),
    "BART": ("BartForConditionalGeneration", TWO_STACKS, ""),
    "Marian": ("MarianMTModel", TWO_STACKS | {"scale_embedding": True}, ""),
    "mBART": ("MBartForConditionalGeneration", TWO_STACKS | {"scale_embedding": True}, ""),
    "M2M100": ("M2M100ForConditionalGeneration", TWO_STACKS, ""),
    "BERT": ("BertForMaskedLM", PLAIN, ""),
    "DistilBERT": ("DistilBertForMaskedLM", PLAIN | {"hidden_dim": 48}, ""),
    "RoBERTa": ("RobertaForMaskedLM", PLAIN, ""),
    "XLM-R": ("XLMRobertaForMaskedLM", PLAIN, ""),
    "CamemBERT": ("CamembertForMaskedLM", PLAIN, ""),
    "ELECTRA": ("ElectraForPreTraining", PLAIN | {"embedding_size": 16}, ""),
    "ModernBERT": (
        "ModernBertForMaskedLM",
        PLAIN | {"local_attention": WINDOW, "cls_token_id": 2, "sep_token_id": 3},
        "positions",
    ),
    "ALBERT": ("AlbertForMaskedLM", PLAIN | {"embedding_size": 16}, ALONE),
    "DeBERTa": (
        "DebertaV2ForMaskedLM",
        PLAIN
        | {"relative_attention": True, "position_biased_input": False, "pos_att_type": ["c2p"]},
        f"{ALONE} positions",
    ),
    "MPNet": ("MPNetForMaskedLM", PLAIN, ALONE),
    "GPT-2": ("GPT2LMHeadModel", PLAIN, ""),
    "OPT": (
        "OPTForCausalLM",
        PLAIN | {"ffn_dim": 48, "word_embed_proj_dim": 32, "init_std": 0.2},
        "",
    ),
    "OPT-350M": (
        "OPTForCausalLM",
        PLAIN | {"ffn_dim": 48, "word_embed_proj_dim": 16, "do_layer_norm_before": False},
        "positions",
    ),
    "Llama": ("LlamaForCausalLM", GROUPED, ""),
    "Qwen2": ("Qwen2ForCausalLM", GROUPED, ""),
    "Qwen3": ("Qwen3ForCausalLM", GROUPED, ""),
    "GPT-NeoX": ("GPTNeoXForCausalLM", PLAIN | {"hidden_size": 64}, ""),
    "Mistral": ("MistralForCausalLM", SLIDING, ""),
    "Gemma 2": (
        "Gemma2ForCausalLM",
        SLIDING | {"attn_logit_softcapping": 0.5, "final_logit_softcapping": 3.0},
        "",
    ),
    "Gemma 3": ("Gemma3ForCausalLM", SLIDING | MIXED, "positions"),
    "gpt-oss": (
        "GptOssForCausalLM",
        SLIDING | {"num_local_experts": 2, "num_experts_per_tok": 1},
        "positions",
    ),
    "Phi-2": ("PhiForCausalLM", PLAIN, ""),
    "Phi-3": ("Phi3ForCausalLM", PLAIN | {"sliding_window": WINDOW}, ""),
    "Phi-3 with LongRoPE": ("Phi3ForCausalLM", PLAIN | LONGROPE, "positions"),
    "Granite": (
        "GraniteForCausalLM",
        GROUPED | {"logits_scaling": 4.0, "embedding_multiplier": 3.0, "attention_multiplier": 0.2},
        "",
    ),
    "Cohere": ("CohereForCausalLM", PLAIN, "positions"),
    "GPT-J": ("GPTJForCausalLM", PLAIN | {"rotary_dim": 4}, "positions"),
    "GLM-4": ("Glm4ForCausalLM", GROUPED, "positions"),
    "DeepSeek-V3": ("DeepseekV3ForCausalLM", PLAIN | LATENT, "positions"),
    "SmolLM3": ("SmolLM3ForCausalLM", GROUPED | {"no_rope_layers": [1, 0]}, "positions"),
    "LFM2": (
        "Lfm2ForCausalLM",
        GROUPED | {"num_hidden_layers": 4, "layer_types": ["conv", "full_attention"] * 2},
        "",
    ),
    "Bloom": ("BloomForCausalLM", PLAIN, f"{ALONE} positions"),
    "GPT-Neo": (
        "GPTNeoForCausalLM",
        PLAIN | {"attention_types": [[["global", "local"], 1]], "window_size": WINDOW},
        ALONE,
    ),
}


def build(kind, sizes, vocab_size=VOCABULARY):
    """Every norm is given uneven weights, so that leaving one out shows."""
    kind = getattr(hf, kind)
    torch.manual_seed(0)
    config = kind.config_class(vocab_size=vocab_size, attn_implementation="eager", **sizes)
    network = kind(config).eval()
    for name, weight in network.named_parameters():
        if weight.ndim == 1 and name.endswith(("weight", "sinks")):
            weight.data += 0.3 * torch.randn_like(weight)
    return network


@functools.cache
def _tokenizer(for_decoder):
    return byte_tokenizer() if for_decoder else word_tokenizer()


def family(name, **changes):
    """A network and a tokenizer."""
    kind, sizes, _ = FAMILIES[name]
    return build(kind, sizes | changes), _tokenizer(kind.endswith(("CausalLM", "LMHeadModel")))
