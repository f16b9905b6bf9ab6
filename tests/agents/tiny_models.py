"""Real architectures with a few thousand random weights, so that tests need no download."""

import torch
import transformers as tf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

CHAT = (
    "<s>{% for message in messages %}{{ message.role }}:{% for part in message.content %}"
    "{{ part.text if part.type == 'text' else '<image>' }}{% endfor %}<end_of_utterance>"
    "{% endfor %}assistant:"
)
TEXT = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
}
VISION = {**TEXT, "num_hidden_layers": 1, "image_size": 32, "patch_size": 8}


def tokenizer():
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    core = Tokenizer(models.BPE({char: index for index, char in enumerate(alphabet)}, []))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    core.add_special_tokens(
        ["<image>", "<fake_token_around_image>", "<global-img>", "<end_of_utterance>"]
    )
    return tf.PreTrainedTokenizerFast(tokenizer_object=core, bos_token="<s>", pad_token="<pad>")


def decoder_config(words):
    return tf.LlamaConfig(
        **TEXT, num_key_value_heads=2, vocab_size=len(words), initializer_range=0.3
    )


def save(folder, model_class, config, processor):
    torch.manual_seed(0)
    model_class(config).save_pretrained(folder)
    processor.save_pretrained(folder)
    return str(folder)


def smol(folder):
    words = tokenizer()
    sizes = {"size": {"longest_edge": 128}, "max_image_size": {"longest_edge": 32}}
    processor = tf.Idefics3Processor(
        tf.Idefics3ImageProcessorPil(**sizes), words, image_seq_len=4, chat_template=CHAT
    )
    config = tf.Idefics3Config(
        vision_config=VISION,
        text_config=decoder_config(words),
        image_token_id=processor.image_token_id,
        pad_token_id=words.pad_token_id,
        initializer_range=0.3,
    )
    return save(folder, tf.Idefics3ForConditionalGeneration, config, processor)


def llava(folder):
    words = tokenizer()
    images = tf.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size=32)
    processor = tf.LlavaProcessor(
        images,
        words,
        patch_size=8,
        vision_feature_select_strategy="default",
        num_additional_image_tokens=1,
        chat_template=CHAT,
    )
    config = tf.LlavaConfig(
        vision_config=tf.CLIPVisionConfig(**VISION),
        text_config=decoder_config(words),
        image_token_index=words.convert_tokens_to_ids("<image>"),
        vision_feature_layer=-1,
    )
    return save(folder, tf.LlavaForConditionalGeneration, config, processor)


def siglip(folder):
    words = tokenizer()
    processor = tf.SiglipProcessor(
        tf.SiglipImageProcessorPil(size={"height": 32, "width": 32}), words
    )
    text = {**TEXT, "vocab_size": len(words), "bos_token_id": None, "eos_token_id": None}
    return save(
        folder, tf.SiglipModel, tf.SiglipConfig(text_config=text, vision_config=VISION), processor
    )
