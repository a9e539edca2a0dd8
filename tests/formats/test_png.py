import io

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from hoc_pipeline.formats.png import png_file
from hoc_pipeline.pictures.images import decode_image

sides = st.tuples(st.integers(1, 9), st.integers(1, 9))


@given(arrays(st.sampled_from([np.uint8, np.uint16]), sides | sides.map(lambda shape: (*shape, 3))))
def test_libpng_reads_back_every_value_and_pillow_passes_the_checksums(image):
    for pixels in (image, np.asfortranarray(image), image[::-1, ::2]):
        read = decode_image(png_file(pixels))
        assert read.dtype == pixels.dtype and np.array_equal(read, pixels)
    Image.open(io.BytesIO(png_file(image))).verify()


def test_a_mask_is_black_and_white():
    assert decode_image(png_file(np.eye(2, dtype=bool))).tolist() == [[255, 0], [0, 255]]
